"""Reading and writing files: YAML, tables, versioned JSON and atomic writes."""
