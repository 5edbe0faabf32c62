"""Readers of users' table files, with a module or a package for each type of file. `files.read_tables` chooses one."""
