package config

import (
	"errors"
	"os"
)

// Load reads and validates a configuration file.
func Load(path string) (*Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse validates the text of a configuration file.
func Parse(filename string, data []byte) (*Config, error) {
	return nil, errors.New("reading a configuration is not implemented")
}
