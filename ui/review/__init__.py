"""The Review tab: accept, reject, restore and draw piles."""
