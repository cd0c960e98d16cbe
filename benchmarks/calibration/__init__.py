"""How often each test raises a false alarm, and how often it finds a real difference."""
