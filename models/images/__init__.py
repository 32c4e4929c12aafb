"""Text in pictures: the gate that a picture must pass, and the queue that has it fetched and read once."""
