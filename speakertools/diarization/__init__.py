"""Who spoke when: segmentation into subsegments, clustering, and names for the voices."""
