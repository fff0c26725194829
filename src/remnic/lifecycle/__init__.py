"""What happens to memories over time: branches merge, projects are renamed, text is purged."""
