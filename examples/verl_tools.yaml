tools:
  - class_name: verl_tools.TableTool
    config: {type: native, tool: run_python}
  - class_name: verl_tools.TableTool
    config: {type: native, tool: run_sql}
