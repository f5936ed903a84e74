"""What a panel is made of: fields, chips, views and the Undo buttons. They know nothing of the lab's state."""
