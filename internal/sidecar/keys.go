package sidecar

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/go-jose/go-jose/v4"
)

const maxKeysBytes = 1 << 20

// fetchKeys is asked at every login, so that a key that has been withdrawn starts no session.
func (s *state) fetchKeys(ctx context.Context) (keys jose.JSONWebKeySet, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.KeysURL, nil)
	if err != nil {
		return keys, err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return keys, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return keys, fmt.Errorf("%s answered %s", s.KeysURL, response.Status)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxKeysBytes)).Decode(&keys)
	return keys, err
}
