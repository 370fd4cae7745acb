import re

CMSSW_CATEGORIES = {
    "core": [
        "FWCore/Framework",
        "DataFormats/Common",
        ".clang-format",
    ],
    "reconstruction": ["RecoTracker/TkSeeding", "RecoTracker/PixelSeeding"],
    "heterogeneous": ["HeterogeneousCore/AlpakaCore", "RecoTracker/PixelSeeding"],
    "operations": ["Configuration/StandardSequences"],
}

CMSSW_LABELS = {
    "trk": ["DQM/SiStrip", "RecoTracker/"],
    "changes-dataformats": [re.compile(r".+/src/classes_def.*\.xml$")],
}
