from repo_config import CMSBUILD_USER, GH_REPO_NAME

TRIGGER_PR_TESTS = ['lab-tester']
EXTERNAL_REPOS = []
CMSSW_L2 = {CMSBUILD_USER: ['tests', 'code-checks'], 'lab-signer': ['laser']}
CMSSW_CATEGORIES = {'laser': [GH_REPO_NAME]}
