GH_CMSSW_ORGANIZATION = "example-sw"
GH_CMSSW_REPO = "cmssw"
GH_CMSDIST_REPO = "cmsdist"
CMSBUILD_GH_USER = "project-bot"
VALID_CMSDIST_BRANCHES = "^IB/CMSSW_.+$"


def jenkins_at(host):
    return "https://%s.example.org/jenkins" % host
