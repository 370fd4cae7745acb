package launcher

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml"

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

func named(entries []kubeEntry, name string) kubeEntry {
	for _, entry := range entries {
		if entry.Name == name {
			return entry
		}
	}
	return kubeEntry{}
}

func findAPI(kubeconfig string) (*apiClient, error) {
	if kubeconfig = cmp.Or(kubeconfig, os.Getenv("KUBECONFIG")); kubeconfig != "" {
		return apiOfKubeconfig(kubeconfig)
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

func apiOfAccount(server, dir string) (*apiClient, error) {
	namespace, err := os.ReadFile(filepath.Join(dir, "namespace"))
	if err != nil {
		return nil, fmt.Errorf("the launcher's pod needs a service account, or --kubeconfig: %w", err)
	}
	return newAPI(dir, kubeCluster{Server: server, Authority: "ca.crt"}, kubeUser{TokenFile: "token"}, strings.TrimSpace(string(namespace)))
}

func apiOfKubeconfig(path string) (*apiClient, error) {
	var config struct {
		Current                   string `json:"current-context"`
		Clusters, Users, Contexts []kubeEntry
	}
	if err := readForeignYAML(path, &config); err != nil {
		return nil, fmt.Errorf("reading the kubeconfig, which --kubeconfig names: %w", err)
	}
	current := named(config.Contexts, config.Current).Context
	api, err := newAPI(filepath.Dir(path), named(config.Clusters, current.Cluster).Cluster, named(config.Users, current.User).User, current.Namespace)
	if err != nil {
		return nil, fmt.Errorf("%s, current-context %q: %w", path, config.Current, err)
	}
	return api, nil
}

// newAPI finds the files that are named by relative paths in dir.
func newAPI(dir string, cluster kubeCluster, user kubeUser, namespace string) (*apiClient, error) {
	if !strings.HasPrefix(cluster.Server, "https://") {
		return nil, errors.New("there is no cluster with an https:// server")
	}
	files := site{dir: dir}
	var problems []error
	content := func(data []byte, path string) []byte {
		if len(data) > 0 || path == "" {
			return data
		}
		data, err := os.ReadFile(files.path(path))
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
	return &apiClient{
		server: strings.TrimRight(cluster.Server, "/"), namespace: namespace, token: user.Token, tokenFile: files.path(user.TokenFile),
		http: &http.Client{
			Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// readForeignYAML reads a file in one of Kubernetes's formats, whose keys are not all known here.
func readForeignYAML(path string, into any) error {
	data, err := yamlfile.Read(path)
	if err != nil {
		return err
	}
	if len(data) > yamlfile.MaxBytes {
		return fmt.Errorf("%s is larger than %d bytes", path, yamlfile.MaxBytes)
	}
	data = bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	if data, err = yaml.YAMLToJSON(data); err != nil {
		// Without the lines around the fault, which may hold a token.
		return fmt.Errorf("%s: %s", path, yaml.FormatError(err, false, false))
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
