"""MFCCs, deltas, normalisation, pitch, splicing and cutting."""
