"""The default model: a finder proposes containers, and a crop network poses each one."""
