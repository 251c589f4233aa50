"""Does the same model get more right inside Arena than outside? See docs/solving.md."""
