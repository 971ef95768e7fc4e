package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const classPrefix = "class."

// Setting is a key of the ConfigMap that belongs to one routing class: class.<class>.<Name>.
type Setting struct {
	// Name is the last part of the key. By convention it is in snake case, such as router_namespace.
	Name string
	// Default is the value when the key is missing or blank.
	Default string
	// Check, which may be nil, validates a value. It is called with surrounding space removed, and never with an empty
	// value. An error makes the ConfigMap invalid, and is reported after the name of the key.
	Check func(value string) error
}

// ClassSettings returns the value of each setting of a class, by name. The caller must not modify the map.
func (c *Config) ClassSettings(class string) map[string]string { return c.classSettings[class] }

// check calls Check and turns a panic into an error, so that no edit of the ConfigMap can crash the controller.
func (s Setting) check(value string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the class's check panicked: %v", cause)
		}
	}()
	if s.Check == nil {
		return nil
	}
	return s.Check(value)
}

// classKeys returns a key for each setting of a class, and adds the map for their values to the config.
func (p *parser) classKeys(class string) (found []key) {
	values := map[string]string{}
	for _, setting := range p.cluster.ClassSettings[class] {
		values[setting.Name] = ""
		found = append(found, key{classPrefix + class + "." + setting.Name, setting.Default, func(_ *Config, value string) error {
			if err := setting.check(value); err != nil {
				return errors.New(flatten(err))
			}
			values[setting.Name] = value
			return nil
		}})
	}
	p.config.classSettings[class] = values
	return found
}

// failClassKey says what is wrong with an unknown key that starts with classPrefix.
func (p *parser) failClassKey(name string) {
	for _, class := range p.classNames() {
		prefix := classPrefix + class + "."
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if own := keysUnder(prefix, p.keys); len(own) > 0 {
			p.fail(name, "unknown setting; did you mean %s?", nearestKey(name, own))
		} else {
			p.fail(name, "class %s has no settings", class)
		}
		return
	}

	class, setting, _ := strings.Cut(strings.TrimPrefix(name, classPrefix), ".")
	if setting == "" {
		p.fail(name, "unknown key; a class's settings are written class.<name>.<setting>")
		return
	}
	if all := keysUnder(classPrefix, p.keys); len(all) > 0 {
		// A larger difference is unlikely to be a typo. More probably this program was built without the class.
		const maxTypoDistance = 3
		if meant := nearestKey(name, all); levenshtein.ComputeDistance(strings.ToLower(name), meant) <= maxTypoDistance {
			p.fail(name, "%q is not a routing class; did you mean %s?", class, meant)
			return
		}
	}
	p.checkClass(name, class)
}

func keysUnder(prefix string, all []key) []key {
	return slices.DeleteFunc(slices.Clone(all), func(k key) bool { return !strings.HasPrefix(k.name, prefix) })
}
