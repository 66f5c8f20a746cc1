"""Task files, ours and those of public benchmarks, recognised by their content."""
