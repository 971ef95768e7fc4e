#!/usr/bin/env bash
# Installs into, or removes from, kubectl's current context. docs/install.md lists the variables.
set -euo pipefail
deploy_dir=$(dirname "$0")/../deploy

name=workspace-routing
injector=$name-injector
login=$name-login
tenant=$name-tenant
sleep_role=$name-sleep
# This label tells the bindings that make deploy made from those of an admin.
made_by=workspacerouting.io/made-by
namespace_pattern='^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'
crds=(workspace{routings,shares,blocks,signouts,requests}.workspacerouting.io)
suffix_key=cluster.routing.suffix
class_key=cluster.routing.default_class
timeout=${DEPLOY_TIMEOUT:-180}

die() {
  echo "error: $*" >&2
  exit 1
}

k() { kubectl --namespace "$namespace" "$@"; }

# field KIND JSONPATH prints a field of our object of that kind, or nothing if there is none.
field() { k get "$1" $name --ignore-not-found -o "jsonpath={$2}"; }

config_value() { field configmap ".data.${1//./\\.}"; }

# set_config KEY=VALUE... leaves other keys alone. kubectl does the quoting. An empty value removes its key, because a controller
# refuses a key that it does not know even if that is blank.
set_config() {
  local patch
  patch=$(k create configmap $name "${@/#/--from-literal=}" --dry-run=client -o json | sed -E 's/^( *"[^"]*": )""(,?)$/\1null\2/')
  k patch configmap $name --type merge -p "$patch"
}

# The cluster-wide RBAC has fixed names, so there is one installation, and its binding says where.
find_namespace() {
  local installed
  installed=$(kubectl get clusterrolebinding $name --ignore-not-found -o 'jsonpath={.subjects[0].namespace}')
  namespace=${NAMESPACE:-${installed:-$name}}
  [[ $namespace =~ $namespace_pattern ]] || die "NAMESPACE '$namespace' is not the name of a namespace"
  [[ ${installed:-$namespace} == "$namespace" ]] || die "$name is installed in namespace $installed, not in $namespace; make undeploy removes it from there"
  [[ -z $(field deployment '.metadata.annotations.meta\.helm\.sh/release-name') ]] || die "Helm installed $name; use helm to change or remove it"
}

# objects FILE only|except KINDS prints the objects of an install file, with the user's values in. A kind may be followed by /NAME.
# In the form for Kubernetes it leaves out the rights that only OpenShift needs.
objects() {
  NS=$namespace IMAGE=${image:-} RUN=${run:-} LOGIN_URL=${login_url:-} LOGIN_HOST=${login_host:-} FORM=${form:-} awk -v mode="$2" -v kinds="^($3)(/|\$)" '
    function flush() {
      if (!unneeded && ((kind "/" name) ~ kinds) == (mode == "only")) printf "---\n%s", object
      object = unneeded = name = ""
    }
    function set(value) { $0 = substr($0, 1, index($0, ":")) " \"" value "\"" }
    /^---$/ { flush(); next }
    /^kind: / { kind = $2 }
    /^  name: / && name == "" { name = $2 }
    /^ +namespace: workspace-routing$/ || (kind == "Namespace" && /^  name: /) { set(ENVIRON["NS"]) }
    /^  name: .*-openshift$/ { unneeded = ENVIRON["FORM"] == "kubernetes" }
    kind == "MutatingWebhookConfiguration" && / expression: / { sub(/workspace-routing/, ENVIRON["NS"]) }
    ENVIRON["LOGIN_URL"] != "" && !sub(/https:\/\/workspaces\.apps\.example\.com/, ENVIRON["LOGIN_URL"]) && kind == "Route" && /^  host: / { set(ENVIRON["LOGIN_HOST"]) }
    kind == "Deployment" && /^ +image: / { set(ENVIRON["IMAGE"]) }
    kind == "Deployment" && /^      labels:$/ { $0 = $0 "\n        workspacerouting.io/deploy: \"" ENVIRON["RUN"] "\"" }
    { object = object $0 "\n" }
    END { flush() }
  ' "$deploy_dir/$1.yaml"
}

# await_rollout DEPLOYMENT NOUN returns 0 once the new pods are ready. Otherwise it shows why not,
# and returns 2 if the program exited and 1 for any other cause.
await_rollout() {
  local pods=app.kubernetes.io/name=$1,workspacerouting.io/deploy=$run end=$((SECONDS + timeout)) pod restarts waiting
  local state='{range .items[*]}{.metadata.name} {.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].state.waiting.reason}{"\n"}{end}'
  echo "Waiting for the $2..."
  until k rollout status "deployment/$1" --timeout 2s >/dev/null 2>&1; do
    read -r pod restarts waiting <<<"$(k get pods -l "$pods" -o "jsonpath=$state")"
    if ((${restarts:-0} > 0)); then
      echo "The $2 exited:"
      # The kubelet drops a log at the next restart; the status keeps its end.
      k logs "$pod" --previous --tail 100 2>/dev/null | grep -v '^unable to retrieve container logs' ||
        k get pod "$pod" -o 'jsonpath={.status.containerStatuses[0].lastState.terminated.message}'
      return 2
    fi
    if [[ $waiting =~ ^(ImagePullBackOff|InvalidImageName|CreateContainerConfigError)$ ]] || ((SECONDS > end)); then
      echo "The $2 is not ready${waiting:+ ($waiting)}:"
      if [[ -n $pod ]]; then
        k logs "$pod" --tail 20 2>/dev/null
        k get events --field-selector "type=Warning,involvedObject.name=$pod" --no-headers -o custom-columns=:.message
      else
        k get deployment "$1" -o 'jsonpath={.status.conditions[*].message}'
        echo
      fi
      return 1
    fi
    sleep 1
  done
}

# find_scope sets scope, and variant, which is the end of the names of that scope's install files.
find_scope() {
  scope=${RBAC_SCOPE:-$(field clusterrole '.metadata.labels.workspacerouting\.io/scope')}
  case ${scope:=cluster} in
  cluster) variant= ;;
  namespaces) variant=-namespaces ;;
  *) die "RBAC_SCOPE '$scope' is neither cluster nor namespaces" ;;
  esac
}

# find_tenants checks RBAC_NAMESPACES, and sets tenants to those of them in which a binding has to be applied.
find_tenants() {
  local listed=${RBAC_NAMESPACES:-} given each phase binding
  local summary="{.metadata.labels.${made_by//./\\.}}|{.roleRef.kind}/{.roleRef.name}|{range .subjects[*]}{.kind}/{.namespace}/{.name}|{end}"
  tenants=()
  read -ra given <<<"${listed//[,$'\r\n']/ }"
  for each in ${given[@]+"${given[@]}"}; do
    [[ $each =~ $namespace_pattern ]] || die "RBAC_NAMESPACES has '$each', which is not the name of a namespace"
    phase=$(kubectl get namespace "$each" --ignore-not-found -o 'jsonpath={.status.phase}')
    # The installation's own namespace is created if it is missing.
    [[ -n $phase || $each == "$namespace" ]] || die "RBAC_NAMESPACES has $each, which does not exist; create it with: kubectl create namespace $each"
    [[ $phase != Terminating ]] || die "RBAC_NAMESPACES has $each, which is being deleted"
    binding=$(kubectl get rolebinding $tenant --namespace "$each" --ignore-not-found -o "jsonpath=$summary")
    case $binding in
    '' | make-deploy\|*) tenants+=("$each") ;;
    *"|ClusterRole/$tenant"*"|ServiceAccount/$namespace/$name|"*) ;;
    *) die "namespace $each has a RoleBinding $tenant that does not give that ClusterRole to the ServiceAccount $namespace/$name; delete or correct it" ;;
    esac
  done
}

# find_sleep sets sleep_file to the install file with the rights for sleep, or to nothing if sleep is to be off.
find_sleep() {
  local installed
  [[ ${SLEEP:-} =~ ^[01]?$ ]] || die "SLEEP '$SLEEP' is neither 1, to grant the rights for sleep, nor 0, to remove them"
  installed=$(kubectl get clusterrole $sleep_role --ignore-not-found -o name)
  sleep_file=
  [[ ${SLEEP:-${installed:+1}} != 1 ]] || sleep_file=sleep${variant:+-$form$variant}
}

has_openshift_login() { [[ $(config_value oidc.provider) == openshift ]]; }

# find_login SUFFIX sets login_url and login_host if the login through OpenShift is to be installed. A login URL in the ConfigMap is kept.
find_login() {
  local domain=$1
  case ${LOGIN_PROVIDER:-} in
  '') has_openshift_login || return 0 ;;
  none) return 0 ;;
  openshift) [[ $form == openshift ]] || die "LOGIN_PROVIDER=openshift needs OpenShift, and this cluster serves no Routes" ;;
  *) die "LOGIN_PROVIDER '$LOGIN_PROVIDER' is neither openshift, to log people in through OpenShift, nor none, to remove that login; docs/oidc.md sets up other providers" ;;
  esac
  login_url=$(config_value oidc.login_url)
  if [[ -z $login_url ]]; then
    [[ -n $domain ]] || read -r domain _ <<<"$(kubectl get ingresses.config.openshift.io cluster --ignore-not-found -o 'jsonpath={.spec.appsDomain} {.spec.domain}')"
    [[ -n $domain ]] || die "the cluster names no apps domain for the login host; set ROUTING_SUFFIX"
    login_url=https://workspaces.$(tr '[:upper:]' '[:lower:]' <<<"$domain" | sed -E 's/^[* .]+//; s/[ .]+$//')
  fi
  login_url=${login_url%/}
  login_url=${login_url%:443}
  [[ $login_url =~ ^https://([-a-z0-9.]+)(:[0-9]+)?$ ]] || die "the login URL '$login_url' is not of the form https://workspaces.apps.example.com; correct oidc.login_url or ROUTING_SUFFIX"
  login_host=${BASH_REMATCH[1]}
}

deploy_login() {
  objects login-openshift except '' | kubectl apply -f -
  await_rollout $login "login service" >&2 || die "the login service's rollout failed; make deploy LOGIN_PROVIDER=none removes it"
  echo "People log in at $login_url with their OpenShift accounts."
}

# The Route stays: sidecars trust whoever serves the login host, and any user could claim that host once it is free.
remove_login() {
  objects login-openshift except Route | kubectl delete --ignore-not-found -f -
  echo "The Route $login is left, to hold the login host. Delete it once no workspace in class oidc runs."
}

# bind_tenants applies the tenant role and its bindings.
bind_tenants() {
  local each file=$form$variant
  # With scope namespaces, the file for sleep has the tenant role with more rules.
  [[ -z $sleep_file || $scope == cluster ]] || file=$sleep_file
  {
    objects "$file" only "ClusterRole/$tenant"
    for each in ${tenants[@]+"${tenants[@]}"}; do
      cat <<END
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: $tenant, namespace: "$each", labels: {$made_by: make-deploy}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $tenant}
subjects: [{kind: ServiceAccount, name: $name, namespace: "$namespace"}]
END
    done
  } | kubectl apply -f -
}

remove_sleep() { kubectl delete clusterrolebinding,clusterrole $sleep_role --ignore-not-found; }

deploy_injector() {
  objects "injector$variant" except '' | kubectl apply -f -
  await_rollout $injector injector >&2 || die "the injector's rollout failed; make deploy INJECTOR=0 removes it"
}

remove_injector() {
  # The webhook goes first: with nothing behind it, it would refuse every labelled pod.
  kubectl delete mutatingwebhookconfiguration $injector --ignore-not-found
  objects injector except MutatingWebhookConfiguration | kubectl delete --ignore-not-found -f -
}

deploy() {
  local groups form=kubernetes suffix serving existing has_injector change changes=() undo=() outcome=0
  # This list names a group even while its own server is down, as OpenShift's can be.
  groups=$(kubectl get --raw /apis) || die "cannot ask the cluster for its APIs"
  [[ $groups == *'"APIGroupList"'* ]] || die "the cluster's answer to /apis is no list of APIs"
  [[ $groups != *'"route.openshift.io"'* ]] || form=openshift
  find_namespace

  image=${IMG:-$(field deployment '.spec.template.spec.containers[0].image')}
  image=${image:-$name:dev}
  [[ $image =~ ^[A-Za-z0-9][-A-Za-z0-9_.:/@]*$ ]] || die "IMG '$image' is not an image such as registry.example.com/name:tag"
  [[ $timeout =~ ^[1-9][0-9]*$ ]] || die "DEPLOY_TIMEOUT '$timeout' is not a number of seconds"
  [[ ${INJECTOR:-} =~ ^[01]?$ ]] || die "INJECTOR '$INJECTOR' is neither 1, to install it, nor 0, to remove it"
  find_scope
  find_tenants
  find_sleep
  has_injector=$(k get deployment $injector --ignore-not-found -o name)
  suffix=$(config_value $suffix_key)
  [[ -n ${ROUTING_SUFFIX:-$suffix} || $form == openshift ]] ||
    die "set ROUTING_SUFFIX to a domain with a wildcard DNS record, such as apps.example.com"
  find_login "${ROUTING_SUFFIX:-$suffix}"
  [[ -z ${ROUTING_SUFFIX:-} ]] || changes+=("$suffix_key=$ROUTING_SUFFIX")
  [[ -z ${DEFAULT_ROUTING:-} ]] || changes+=("$class_key=$DEFAULT_ROUTING")
  [[ -z ${login_url:-} ]] || changes+=(oidc.provider=openshift oidc.identity=name "oidc.login_url=$login_url" "oidc.image=$image")
  for change in ${changes[@]+"${changes[@]}"}; do
    undo+=("${change%%=*}=$(config_value "${change%%=*}")")
  done
  serving=$(field deployment .status.availableReplicas)

  echo "Installing $image into namespace $namespace, in the form for $form, with scope $scope."
  # Our Pod Security label could shut other people's pods out of an existing namespace.
  existing=$(kubectl get namespace "$namespace" --ignore-not-found -o name)
  [[ -n $existing ]] || objects $form only Namespace | kubectl apply -f -
  # The bindings come before the narrower roles, so that a running controller never loses its rights in those namespaces.
  bind_tenants
  if [[ -n $sleep_file ]]; then
    objects "$sleep_file" except "ClusterRole/$tenant" | kubectl apply -f -
  elif [[ -n ${SLEEP:-} ]]; then
    remove_sleep
  fi
  objects "$form$variant" except "Namespace|Deployment|ClusterRole/$tenant" | kubectl apply -f -
  kubectl wait --for condition=Established crd "${crds[@]}" --timeout 60s >/dev/null
  if [[ -n ${login_url:-} ]]; then
    objects login-openshift only "Role(Binding)?/$name-openshift" | kubectl apply -f -
  elif [[ ${LOGIN_PROVIDER:-} == none ]] && has_openshift_login; then
    remove_login
    set_config oidc.provider= oidc.identity= oidc.login_url=
  fi
  ((${#changes[@]} == 0)) || set_config "${changes[@]}"
  # A running controller outlives a bad ConfigMap, so only a new pod proves this one good. This label makes one.
  run=$(date +%s)-$$
  objects "$form$variant" only Deployment | kubectl apply -f -

  await_rollout $name controller >&2 || outcome=$?
  # Left in place, refused values would stop the serving controller at its next restart.
  if ((outcome == 2 && ${serving:-0} > 0 && ${#undo[@]} > 0)); then
    set_config "${undo[@]}" >/dev/null
    echo "The ConfigMap has its earlier values again." >&2
  fi
  ((outcome == 0)) || die "the rollout failed"
  # Only now, so that an image or a config that does not work never blocks a pod.
  case ${INJECTOR:-${has_injector:+1}} in
  1) deploy_injector ;;
  0) remove_injector ;;
  esac
  # Its pods need the signing key, which the controller has made by now.
  [[ -z ${login_url:-} ]] || deploy_login
  echo "$name is ready."
  [[ $scope == cluster ]] || echo "It serves only the namespaces that are bound. To bind another, run:
  kubectl -n NAMESPACE create rolebinding $tenant --clusterrole=$tenant --serviceaccount=$namespace:$name"
}

# The namespace may hold routings and blocks, and the ConfigMap gives the same URLs after another deploy.
undeploy() {
  find_namespace
  remove_injector
  ! has_openshift_login || remove_login
  # The controller goes before the rights that it needs to give up its lease.
  k delete deployment $name --ignore-not-found --cascade=foreground --timeout "${timeout}s"
  k delete lease $name --ignore-not-found
  kubectl delete rolebindings --all-namespaces --selector $made_by=make-deploy
  remove_sleep
  # The OpenShift form has every object of the other.
  objects openshift except 'Namespace|CustomResourceDefinition|ConfigMap|Deployment' | kubectl delete --ignore-not-found -f -
  echo "Routings and their URLs, blocks, the CRDs, the ConfigMap and namespace $namespace are left."
}

command -v kubectl >/dev/null || die "kubectl is not on PATH"
case ${1:-} in
deploy) deploy ;;
undeploy) undeploy ;;
delete-crd) kubectl delete crd "${crds[@]}" --ignore-not-found ;;
*) die "usage: $0 deploy|undeploy|delete-crd" ;;
esac
