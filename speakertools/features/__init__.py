"""MFCCs, deltas, normalisation, speech detection, splicing and cutting."""
