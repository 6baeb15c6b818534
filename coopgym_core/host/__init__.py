"""The plugin host, and the hooks that plugins implement."""
