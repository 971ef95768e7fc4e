package config

import (
	"fmt"
	"net/url"
	"strings"
	"text/template"
)

// StartURL returns the link that starts a stopped workspace, or "" if none is configured. Name is the workspace's name.
func (c *Config) StartURL(fields HostFields, name string) (string, error) {
	if c.startURL == nil {
		return "", nil
	}
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	fields.Endpoint, fields.Owner = escape(fields.Endpoint), escape(fields.Owner)
	var text strings.Builder
	if err := c.startURL.Execute(&text, struct {
		HostFields
		Name string
	}{fields, name}); err != nil {
		return "", err
	}
	if u, err := url.Parse(text.String()); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", fmt.Errorf("%.100q is not an http or https URL", text.String())
	}
	return text.String(), nil
}

func setStartURL(c *Config, value string) (err error) {
	// StartURL escapes the fields itself, so urlquery must not escape them a second time.
	unchanged := template.FuncMap{"urlquery": func(text string) string { return text }}
	if c.startURL, err = template.New("start").Funcs(unchanged).Parse(value); err == nil {
		_, err = c.StartURL(sampleFields, "shop")
	}
	if err != nil {
		return fmt.Errorf("%w; write a template such as https://dashboard.example.com/start/{{.Namespace}}/{{.Name}}", err)
	}
	return nil
}
