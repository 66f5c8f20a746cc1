"""Lists of sites: rankings, spreadsheets and plain lists."""
