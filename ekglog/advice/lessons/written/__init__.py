"""The lessons that people write, reword and share, which `ekglog-lessons.toml` keeps at the workspace's root."""

from ekglog.advice.lessons.written.entries import FILE_NAME, WrittenLesson, WrittenLessons
from ekglog.advice.lessons.written.loading import find_written_root, load_written

__all__ = ["FILE_NAME", "WrittenLesson", "WrittenLessons", "find_written_root", "load_written"]
