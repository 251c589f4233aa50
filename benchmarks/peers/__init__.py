"""What a one-file fix costs in Arena and in its peers. docs/cost.md gives the method."""
