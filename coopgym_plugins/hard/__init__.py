"""The hard suite: eight dilemmas in which cooperation pays much, is tempting to betray, and must survive noise."""
