"""Labels that are likely wrong, and what the verdict would be without their samples."""
