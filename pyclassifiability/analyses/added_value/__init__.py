"""Does a marker add to the clinical model?"""
