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
	// Name ends the key. Write it like the others, such as router_namespace.
	Name string
	// Default is the value when the key is missing or blank.
	Default string
	// Check may be nil. It gets each value but the empty one, without surrounding space.
	// Its error is shown after the key, and makes the ConfigMap invalid.
	Check func(value string) error
}

// ClassSettings returns the value of each setting of a class, by name. The map is shared: never change it.
func (c *Config) ClassSettings(class string) map[string]string { return c.classSettings[class] }

// check survives a panic, so that no edit to the ConfigMap can stop the controller.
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

// classKeys makes a key of each setting of a class, and room for their values.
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
		// Further off than a slip of the hand, the class is more likely missing from this program.
		const slip = 3
		if meant := nearestKey(name, all); levenshtein.ComputeDistance(strings.ToLower(name), meant) <= slip {
			p.fail(name, "%q is not a routing class; did you mean %s?", class, meant)
			return
		}
	}
	p.checkClass(name, class)
}

func keysUnder(prefix string, all []key) []key {
	return slices.DeleteFunc(slices.Clone(all), func(k key) bool { return !strings.HasPrefix(k.name, prefix) })
}
