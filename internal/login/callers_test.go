package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// signingCluster takes whatever its key has signed for the agent's.
type signingCluster struct {
	keys    keyring
	deleted bool
	reviews int
}

func (c *signingCluster) AccountKeys(context.Context) jose.JSONWebKeySet { return c.keys.public() }

func (c *signingCluster) Review(_ context.Context, review *authenticationv1.TokenReview) error {
	c.reviews++
	parsed, err := jwt.ParseSigned(review.Spec.Token, access.AccountAlgorithms)
	if err == nil && parsed.Claims(c.keys.public()) == nil && !c.deleted {
		review.Status = authenticationv1.TokenReviewStatus{
			Authenticated: true, Audiences: review.Spec.Audiences, User: authenticationv1.UserInfo{Username: agent, Groups: []string{"system:authenticated"}},
		}
	}
	return err
}

func TestWhoACallerIs(t *testing.T) {
	c, others := codec{loginOrigin, newKeyring(t)}, newKeyring(t)
	ana := session{Identity: access.Identity{User: "ana@example.com"}, AuthTime: time.Now().Add(-time.Hour).Unix()}
	for _, tc := range []struct {
		name, subject string
		lifetime      time.Duration
		want          string
		reviews       int
	}{
		{"a credential", signed(t, c.keys, credentialType, loginOrigin, time.Hour, ana) + "\n", 2 * time.Hour, ana.User, 0},
		{"one past a lifetime that was shortened", signed(t, c.keys, credentialType, loginOrigin, time.Hour, ana), time.Hour, "has expired", 0},
		{"one that has expired", signed(t, c.keys, credentialType, loginOrigin, -time.Second, ana), 2 * time.Hour, "has expired", 0},
		{"one by another key", signed(t, others, credentialType, loginOrigin, time.Hour, ana), 2 * time.Hour, "not known here", 0},
		{"a terminal's code", signed(t, c.keys, codeType, loginOrigin, time.Hour, ana), 2 * time.Hour, "cannot be exchanged", 0},
		{"an account's token", signed(t, others, "JWT", loginOrigin, time.Hour, struct{}{}), 0, agent, 1},
		{"one for the URL with a slash", signed(t, others, "JWT", loginOrigin+"/", time.Hour, struct{}{}), 0, agent, 1},
		{"one that has expired", signed(t, others, "JWT", loginOrigin, -time.Second, struct{}{}), 0, "read its file again", 0},
		{"one for another audience", signed(t, others, "JWT", "vault", time.Hour, struct{}{}), 0, "another audience", 0},
		{"nonsense", "x", 0, "is neither", 0},
	} {
		cluster := &signingCluster{keys: others}
		who, err := newAuthenticator(cluster, gate{&memoryRevocations{}}).authenticate(t.Context(), c, tc.subject, tc.lifetime)
		contains(t, fmt.Sprint(who.User, err), tc.want)
		equal(t, tc.name+": reviews and groups", []int{cluster.reviews, len(who.Groups)}, []int{tc.reviews, 0})
	}
}

func TestStrangersDoNotUseUpOthersLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, cluster := codec{loginOrigin, newKeyring(t)}, &signingCluster{keys: newKeyring(t)}
		claims := jwt.Claims{Subject: agent}
		sound, madeUp := signed(t, cluster.keys, "JWT", loginOrigin, time.Hour, claims), signed(t, c.keys, "JWT", loginOrigin, time.Hour, claims)
		p := newAuthenticator(cluster, gate{&memoryRevocations{}})
		statuses := func(subject string, times int) map[int]int {
			counts := map[int]int{}
			for range times {
				if who, err := p.authenticate(t.Context(), c, subject, time.Hour); err != nil {
					counts[p.errorResponse(err, who.User != "").Status]++
				} else {
					counts[http.StatusOK]++
				}
			}
			return counts
		}
		equal(t, "strangers", statuses(madeUp, 1000), map[int]int{400: refusedLimit.burst, 429: 1000 - refusedLimit.burst})
		equal(t, "reviews", cluster.reviews, unverifiedLimit.burst)
		equal(t, "the agent in whose name they came", statuses(sound, perCallerLimit.burst+1), map[int]int{200: perCallerLimit.burst, 429: 1})
		time.Sleep(time.Second)
		equal(t, "a second later", statuses(sound, perCallerLimit.rate+1), map[int]int{200: perCallerLimit.rate, 429: 1})
		cluster.deleted = true
		time.Sleep(time.Second)
		equal(t, "the same token, once the account is deleted", statuses(sound, 1), map[int]int{400: 1})
		equal(t, "what is told of the API server's fault", p.errorResponse(errors.New("private"), false), access.Unavailable)
	})
}
