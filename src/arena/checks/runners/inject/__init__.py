"""Files that are copied beside a check and run inside its processes. They import no Arena."""
