"""The Tune tab: a posterior from the piles that the user knows."""
