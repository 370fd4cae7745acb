package config

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// Problems is the error for a file that is not valid. It lists all that is
// wrong, in the order of the file.
type Problems = yamlfile.Problems

const maxRepositories = 500

// Load reads and validates a configuration file. If the file can be read, the error is Problems.
func Load(path string) (*Config, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return Parse(path, data)
}

// Parse validates the text of a configuration file. The error is Problems, which name filename.
func Parse(filename string, data []byte) (*Config, error) {
	l := &loader{
		Report:   &yamlfile.Report{File: filename},
		compiled: map[*text]Patterns{},
		expanded: map[*text]People{},
	}
	var file rawFile
	if !yamlfile.Decode(l.Report, data, &file) {
		return nil, l.Err()
	}
	config := l.config(file)
	if err := l.Err(); err != nil {
		return nil, err
	}
	config.Fingerprint = fmt.Sprintf("%x", sha256.Sum256(data))
	config.source, config.filename = string(data), filename
	return config, nil
}

// Source returns the text that a Config was read from.
func (c *Config) Source() []byte { return []byte(c.source) }

// loader resolves a file as written into a Config. It goes on after a problem,
// with what it can make of the value, so that one pass finds them all.
type loader struct {
	*yamlfile.Report
	groups      groups
	gpus        GPUs
	secretNames []string
	pipelines   []*Pipeline

	// compiled and expanded hold the result for each list, by its first element,
	// because every repository resolves the same top-level lists.
	compiled map[*text]Patterns
	expanded map[*text]People
}

func (l *loader) config(file rawFile) *Config {
	l.defineGroups(file.Groups)
	l.gpus = l.flavours(file.GPUs)
	secrets := l.secrets(file.Secrets)
	l.secretNames = lists.Map(secrets, func(s Secret) string { return s.Name })
	l.definePipelines(file.Pipelines)
	config := &Config{
		GPUs: l.gpus, Secrets: secrets, Storage: l.storage(file.Storage), Investigations: l.investigations(file.Investigations),
		Pacing:       l.pacing(file.Pacing),
		Repositories: l.repositories(file), LogPatterns: l.logPatterns(file.LogPatterns),
	}
	config.IntegrationBuilds = l.integrationBuilds(file.IntegrationBuilds, config)
	l.checkBaselineArtifacts(file.Pipelines, config.IntegrationBuilds)
	l.checkConditions(file.Pipelines, config.Repositories)
	l.checkJenkinsUses(file.Pipelines, config)
	l.completePipelineFiles(config)
	return config
}

var repositoryName = regexp.MustCompile(`^\w[\w-]{0,38}/[\w.-]{1,100}$`)

// repositoryOf takes a repository's address on GitHub for its name.
func repositoryOf(name text) text {
	name.V = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(name.V, "https://github.com/"), "/"), ".git")
	return name
}

func (l *loader) repositories(file rawFile) []*Repository {
	if len(file.Repositories) == 0 {
		fix := `add "repositories: [owner/name]"`
		if reflect.DeepEqual(file, rawFile{Pipelines: file.Pipelines}) {
			fix += "; if it is a repository's pipeline file, give the server's configuration in its place, in that checkout"
		}
		l.Add(yamlfile.Pos{}, "the file names no repository", fix)
		// The policy's problems are worth knowing all the same.
		return []*Repository{l.repository(text{}, file.Defaults)}
	}
	if len(file.Repositories) > maxRepositories {
		l.Add(file.Repositories[maxRepositories].Pos, fmt.Sprintf("there are more than %d repositories", maxRepositories), "spread them over several servers")
		file.Repositories = file.Repositories[:maxRepositories]
	}
	var repositories []*Repository
	seen := l.unique("repository")
	for _, entry := range file.Repositories {
		name := repositoryOf(keyOf(entry))
		if !repositoryName.MatchString(name.V) {
			l.Add(name.Pos, quote(name.V)+" is not the name of a repository", "write it as owner/name, and indent its own keys under it")
		}
		seen.add(name)
		repositories = append(repositories, l.repository(name, yamlfile.Overlay(file.Defaults, entry.Value)))
	}
	return repositories
}
