package launcher

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

type kubernetesKeys struct {
	Common       commonKeys             `yaml:",inline"`
	Image        yamlfile.Value[string] `yaml:"image"`
	Resource     yamlfile.Value[string] `yaml:"resource"`
	NodeSelector map[string]string      `yaml:"node_selector"`
	PodTemplate  yamlfile.Value[string] `yaml:"pod_template"`
}

type kubernetesPool struct {
	image        string
	resource     string
	nodeSelector map[string]string
	// template is JSON, from which each Job takes a copy of its own.
	template []byte
}

var resourceOfBrand = map[string]string{"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu"}

// LoadKubernetes reads the settings of a launcher for Kubernetes.
func LoadKubernetes(flags Flags) (Settings, error) {
	return load(flags, selectorKeys, func(s site, defaults, own kubernetesKeys) *pool {
		k := yamlfile.Overlay(defaults, own)
		p := k.Common.pool(s, flags)
		brand, _, _ := strings.Cut(p.flavour, "_")
		p.kubernetes = kubernetesPool{
			image: k.Image.Or(flags.Image), resource: k.Resource.Or(resourceOfBrand[brand]), nodeSelector: map[string]string{},
		}
		maps.Copy(p.kubernetes.nodeSelector, defaults.NodeSelector)
		maps.Copy(p.kubernetes.nodeSelector, own.NodeSelector)
		for label, value := range p.kubernetes.nodeSelector {
			if label == "" || value == "" {
				s.add(s.pos, "a node selector needs a label and a value", "write one such as nvidia.com/gpu.product=NVIDIA-L4")
			}
		}
		if p.flavour != "" && p.kubernetes.resource == "" {
			s.add(k.Resource.Pos, "the flavour's name starts with neither nvidia_ nor amd_", "give its `resource`, such as nvidia.com/gpu")
		}
		template, err := readPodTemplate(s.path(k.PodTemplate.V))
		if err != nil {
			s.add(k.PodTemplate.Pos, err.Error(), "a pod template is a YAML file with a pod's metadata and spec")
			return p
		}
		if seconds, ok := template.child("spec")["activeDeadlineSeconds"].(float64); ok {
			p.fixTime(s, k.PodTemplate.Pos, time.Duration(seconds)*time.Second)
		}
		if image, _ := runnerContainer(template)["image"].(string); image != "" {
			p.kubernetes.image = own.Image.Or(image)
		}
		if p.kubernetes.image == "" {
			s.add(k.Image.Pos, "the flavour has no image", "give --image, or `image` in the file")
		}
		p.kubernetes.template, _ = json.Marshal(template) // it came from JSON
		return p
	})
}

func selectorKeys(selector string) (k kubernetesKeys) {
	if selector == "" {
		return k
	}
	k.NodeSelector = map[string]string{}
	for pair := range strings.SplitSeq(selector, ",") {
		label, value, _ := strings.Cut(pair, "=")
		k.NodeSelector[strings.TrimSpace(label)] = strings.TrimSpace(value)
	}
	return k
}

func readPodTemplate(path string) (object, error) {
	if path == "" {
		return object{}, nil
	}
	var template object
	if err := readForeignYAML(path, &template); err != nil {
		return nil, err
	}
	// A whole Pod will do.
	delete(template, "apiVersion")
	delete(template, "kind")
	if len(template) == 0 {
		return nil, errors.New(path + " is empty")
	}
	// Only the parts that get filled in are checked here. The API server checks the rest.
	var shape struct {
		Metadata struct{ Labels map[string]string }
		Spec     struct {
			ActiveDeadlineSeconds         int32
			TerminationGracePeriodSeconds uint32
			NodeSelector                  map[string]string
			Volumes                       []object
			Containers                    []struct {
				Env, VolumeMounts []object
				Resources         struct{ Limits, Requests object }
			}
		}
	}
	if err := readForeignYAML(path, &shape); err != nil {
		return nil, err
	}
	for key := range template {
		if key != "metadata" && key != "spec" {
			return nil, fmt.Errorf("%s has the key %s at its top", path, yamlfile.Quote(key))
		}
	}
	return template, nil
}
