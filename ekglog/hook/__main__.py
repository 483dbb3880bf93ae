from ekglog.hook import main

main()
