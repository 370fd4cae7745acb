import os.path

exec(open(os.path.join(os.path.dirname(__file__), "../../..", "categories.py")).read())

CMSSW_ISSUES_TRACKERS = CMS_SDT[:]
CMSSW_LABELS = {"images": {system: [f"{system}/"] for system in ("el8", "el9")}}
