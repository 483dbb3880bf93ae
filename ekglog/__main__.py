from ekglog.cli import main

main()
