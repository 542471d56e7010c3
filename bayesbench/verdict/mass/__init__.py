"""Is there mass where the method has no points?"""
