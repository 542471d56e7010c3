"""Are there enough points?"""
