"""Everything that talks to a model or to an outside agent."""
