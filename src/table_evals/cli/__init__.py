"""The `table-evals` command. Each module adds its subcommands, and imports heavy code only to run one."""
