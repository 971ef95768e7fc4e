package manifest

import (
	"bytes"
	"encoding/json"
	"errors"

	kjson "sigs.k8s.io/json"
)

var errNotJSON = errors.New("not JSON")

// parseJSON accepts JSON that a YAML parser rejects: surrogate pairs, and consecutive objects as jq prints them.
func parseJSON(text []byte) ([]parsed, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var spent budget
	var encoded [][]byte
	for len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n")) > 0 {
		start := decoder.InputOffset()
		if err := measureJSON(decoder, &spent, position{}, ""); err != nil {
			return nil, err
		}
		encoded = append(encoded, text[start:decoder.InputOffset()])
	}
	documents := make([]parsed, len(encoded))
	for i, data := range encoded {
		var err error
		if documents[i].duplicates, err = kjson.UnmarshalStrict(data, &documents[i].value); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// measureJSON reads one value and counts it against the limits, without building it in memory.
func measureJSON(decoder *json.Decoder, spent *budget, at position, key string) error {
	token, err := decoder.Token()
	if err != nil {
		return errNotJSON
	}
	text, _ := token.(string)
	if err := spent.spend(at, len(key)+len(text)); err != nil {
		return err
	}
	opening, nested := token.(json.Delim)
	if !nested {
		return nil
	}
	for decoder.More() {
		var key string
		if opening == '{' {
			if token, err = decoder.Token(); err != nil {
				return errNotJSON
			}
			key, _ = token.(string)
		}
		if err := measureJSON(decoder, spent, at.under(key), key); err != nil {
			return err
		}
	}
	if _, err := decoder.Token(); err != nil {
		return errNotJSON
	}
	return nil
}
