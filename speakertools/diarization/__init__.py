"""Who spoke when: segmentation into pieces, clustering into voices, and turns."""
