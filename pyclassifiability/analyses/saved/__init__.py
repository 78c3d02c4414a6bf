"""A model frozen in a file, applied to new patients and validated on another cohort."""
