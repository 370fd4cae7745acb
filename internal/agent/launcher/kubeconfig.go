package launcher

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/textfile"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const accountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

type kubeCluster struct {
	Server        string `json:"server"`
	Authority     string `json:"certificate-authority"`
	AuthorityData []byte `json:"certificate-authority-data"`
	ServerName    string `json:"tls-server-name"`
	Insecure      bool   `json:"insecure-skip-tls-verify"`
}

type kubeUser struct {
	Token           string `json:"token"`
	TokenFile       string `json:"tokenFile"`
	Certificate     string `json:"client-certificate"`
	CertificateData []byte `json:"client-certificate-data"`
	Key             string `json:"client-key"`
	KeyData         []byte `json:"client-key-data"`
}

type kubeContext struct{ Cluster, User, Namespace string }

// kubeEntry is an item of any of a kubeconfig's three lists.
type kubeEntry struct {
	Name    string
	Cluster kubeCluster
	User    kubeUser
	Context kubeContext
}

// resolved starts the entries' relative paths from the directory of their file.
func resolved(entries []kubeEntry, file string) []kubeEntry {
	for i := range entries {
		e := &entries[i]
		for _, path := range []*string{&e.Cluster.Authority, &e.User.TokenFile, &e.User.Certificate, &e.User.Key} {
			*path = site{dir: filepath.Dir(file)}.path(*path)
		}
	}
	return entries
}

func named(entries []kubeEntry, name string) kubeEntry {
	named, _ := lists.Find(entries, func(entry kubeEntry) bool { return entry.Name == name })
	return named
}

func findAPI(kubeconfig string) (*kubernetes, error) {
	if kubeconfig != "" {
		return apiOfKubeconfig(kubeconfig)
	}
	if paths := filepath.SplitList(os.Getenv("KUBECONFIG")); len(paths) > 0 {
		// As with kubectl, files of the list may be missing.
		found := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			_, err := os.Stat(path)
			return errors.Is(err, fs.ErrNotExist)
		})
		if len(found) == 0 {
			return nil, fmt.Errorf("$KUBECONFIG names no file that exists: %s", strings.Join(paths, ", "))
		}
		return apiOfKubeconfig(found...)
	}
	if host := os.Getenv("KUBERNETES_SERVICE_HOST"); host != "" {
		return apiOfAccount("https://"+net.JoinHostPort(host, cmp.Or(os.Getenv("KUBERNETES_SERVICE_PORT"), "443")), accountDir)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, fmt.Errorf("give --kubeconfig: %w", err)
	}
	return apiOfKubeconfig(filepath.Join(home, ".kube", "config"))
}

func apiOfAccount(server, dir string) (*kubernetes, error) {
	namespace, err := os.ReadFile(filepath.Join(dir, "namespace"))
	if err != nil {
		return nil, fmt.Errorf("the launcher's pod needs a service account, or --kubeconfig: %w", err)
	}
	return newAPI(kubeCluster{Server: server, Authority: filepath.Join(dir, "ca.crt")},
		kubeUser{TokenFile: filepath.Join(dir, "token")}, strings.TrimSpace(string(namespace)))
}

// apiOfKubeconfig takes each thing from the first file that has it.
func apiOfKubeconfig(paths ...string) (*kubernetes, error) {
	type kubeconfig struct {
		Current                   string `json:"current-context"`
		Clusters, Users, Contexts []kubeEntry
	}
	var all kubeconfig
	for _, path := range paths {
		var one kubeconfig
		if err := readForeignYAML(path, &one); err != nil {
			return nil, fmt.Errorf("reading the kubeconfig, which --kubeconfig names: %w", err)
		}
		all = kubeconfig{
			cmp.Or(all.Current, one.Current), append(all.Clusters, resolved(one.Clusters, path)...),
			append(all.Users, resolved(one.Users, path)...), append(all.Contexts, one.Contexts...),
		}
	}
	current := named(all.Contexts, all.Current).Context
	api, err := newAPI(named(all.Clusters, current.Cluster).Cluster, named(all.Users, current.User).User, current.Namespace)
	if err != nil {
		return nil, fmt.Errorf("%s, current-context %q: %w", strings.Join(paths, ", "), all.Current, err)
	}
	return api, nil
}

func newAPI(cluster kubeCluster, user kubeUser, namespace string) (*kubernetes, error) {
	if !strings.HasPrefix(cluster.Server, "https://") {
		return nil, errors.New("there is no cluster with an https:// server")
	}
	var problems []error
	content := func(data []byte, path string) []byte {
		if len(data) > 0 || path == "" {
			return data
		}
		data, err := os.ReadFile(path)
		problems = append(problems, err)
		return data
	}
	authority := content(cluster.AuthorityData, cluster.Authority)
	certificate, key := content(user.CertificateData, user.Certificate), content(user.KeyData, user.Key)
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	settings := &tls.Config{ServerName: cluster.ServerName, InsecureSkipVerify: cluster.Insecure}
	if len(authority) > 0 {
		if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(authority) {
			return nil, errors.New("the certificate authority holds no PEM certificate")
		}
	}
	if len(certificate) > 0 {
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("the client certificate: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	} else if user.Token == "" && user.TokenFile == "" {
		return nil, errors.New("the user has no token and no client certificate; exec and auth-provider plugins are not run, so use a service account's token")
	}
	return &kubernetes{
		server: strings.TrimRight(cluster.Server, "/"), namespace: namespace, token: user.Token, tokenFile: user.TokenFile,
		http: &http.Client{
			Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// readForeignYAML reads a file in one of Kubernetes's formats, whose keys are not all known here.
func readForeignYAML(path string, into any) error {
	text, err := textfile.Read(path, yamlfile.MaxBytes)
	if err != nil {
		return err
	}
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		// Without the lines around the fault, which may hold a token.
		return fmt.Errorf("%s: %s", path, yaml.FormatError(err, false, false))
	}
	err = json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s: %s cannot be a YAML %s", path, cmp.Or(strings.ToLower(strings.Trim(wrong.Field, ".")), "the file"), wrong.Value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
