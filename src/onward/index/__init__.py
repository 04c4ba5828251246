"""Disposable SQLite caches that follow the files by themselves."""
