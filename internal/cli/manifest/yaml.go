package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v2"
)

// parseYAML reads each document with kubectl's parser, for which off and yes are booleans.
func parseYAML(text []byte, duplicate func(error)) ([]parsed, error) {
	if countIndicators(text) > maxYAMLIndicators {
		return nil, fmt.Errorf("too large: the limit is %d of the marks , : ? [ { # and - in a YAML file", maxYAMLIndicators)
	}
	if err := inspectYAML(text, duplicate); err != nil {
		return nil, err
	}
	var documents []parsed
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
		}
		documents = append(documents, parsed{value: value})
	}
	// Converting in a second loop lets the garbage collector free the parser's tree first.
	for i := range documents {
		var err error
		if documents[i].value, err = asJSON(documents[i].value); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// asJSON converts a YAML value, in place, to the value that the API server would receive from kubectl.
// The converter in sigs.k8s.io/yaml accepts only text, and encoding the value as text again costs a kilobyte for each value.
func asJSON(value any) (_ any, err error) {
	switch value := value.(type) {
	case map[any]any:
		return asObject(value)
	case []any:
		for i := range value {
			if value[i], err = asJSON(value[i]); err != nil {
				return nil, err
			}
		}
	case string:
		if !utf8.ValidString(value) {
			return nil, errors.New("a !!binary value is not UTF-8 text")
		}
	case int:
		return int64(value), nil
	case uint64:
		return float64(value), nil
	case float64:
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, fmt.Errorf("%v is not a number that JSON has; put it in quotes", value)
		}
		// kubectl writes a whole float without a fraction, so the API server reads it as an integer.
		if whole, err := strconv.ParseInt(strconv.FormatFloat(value, 'f', -1, 64), 10, 64); err == nil {
			return whole, nil
		}
	case time.Time:
		return value.Format(time.RFC3339Nano), nil
	}
	return value, nil
}

func asObject(fields map[any]any) (_ object, err error) {
	o := make(object, len(fields))
	for key, value := range fields {
		name, ok := keyText(key)
		if !ok {
			return nil, errors.New("a key is null or otherwise not text; put it in quotes")
		}
		if _, taken := o[name]; taken {
			return nil, fmt.Errorf("duplicate field: YAML reads two keys as %q; put them in quotes", name)
		}
		delete(fields, key)
		if o[name], err = asJSON(value); err != nil {
			return nil, err
		}
	}
	return o, nil
}

func keyText(key any) (text string, ok bool) {
	switch key := key.(type) {
	case string:
		return key, utf8.ValidString(key)
	case bool, int, int64:
		return fmt.Sprint(key), true
	case float64:
		return strconv.FormatFloat(key, 'g', -1, 32), math.Abs(key) <= math.MaxFloat32
	}
	return "", false
}
