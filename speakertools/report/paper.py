"""The papers' own figures, in per cent, to stand beside ours. They come from corpora that we do not have."""

# The eigen-MLLR paper: error by seconds of enrolment and number of Gaussians.
MFCC_ERROR = {
    10: {8: 12.46, 16: 6.27, 32: 5.05, 64: 7.08},
    7: {8: 18.24, 16: 12.87, 32: 11.97, 64: 16.37},
    5: {8: 24.92, 16: 20.93, 32: 25.00, 64: 37.54},
    3: {8: 40.80, 16: 41.94, 32: 57.25, 64: 80.78},
}
EMC_ERROR = {
    10: {1: 9.77, 2: 5.54, 3: 6.84},
    7: {1: 12.62, 2: 8.22, 3: 10.67},
    5: {1: 15.72, 2: 10.91, 3: 13.03},
    3: {1: 24.76, 2: 19.30, 3: 23.53},
}
ERROR_BY_DIM = {22: 19.38, 30: 17.10, 50: 12.14, 70: 12.13, 100: 53.26}
JOINT_ERROR_AND_ALPHA = {10: (2.52, 0.5), 7: (5.46, 0.7), 5: (8.39, 0.6), 3: (16.61, 0.7)}
PARAMETERS_AND_OPERATIONS = {("MFCC", 32): (1440, 2112), ("EMC", 2): (202, 300)}
MEAN_F_RATIO = {"MFCC": 0.0084, "EMC": 0.0784}

# The telephone paper: accuracy by seconds of test and adaptation period, where 0 is none.
MLLR_ACCURACY = {
    5: {0: 68.9, 1: 35.6, 5: 60.0},
    10: {0: 71.1, 1: 40.0, 2: 64.4, 5: 73.3, 10: 71.1},
    15: {0: 73.3, 1: 40.0, 5: 75.6, 15: 71.1},
    20: {0: 80.0, 1: 44.4, 2: 68.9, 5: 75.6, 10: 73.3, 20: 71.1},
}
# By number of Gaussians and frames of context.
LDA_ACCURACY = {
    2: {"none": 28.00, "1": 44.40, "2": 43.98, "3": 6.23},
    4: {"none": 53.27, "1": 54.24, "2": 71.11, "3": 39.67},
    6: {"none": 58.53, "1": 56.58, "2": 75.56, "3": 31.11},
    10: {"none": 58.82, "2": 77.78},
    16: {"none": 63.22, "1": 60.73, "2": 80.00, "3": 38.00},
}
