package store

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/suggest"
)

// treatment says what becomes of a storage option.
type treatment uint8

const (
	public treatment = 0
	secret treatment = 1 << iota
	// ignored options tune Lance's own client, and change nothing that is stored.
	ignored
	// refused options change where or how files are stored, in a way that this
	// package does not follow.
	refused
	// identity options are public, and choose credentials as secrets do.
	identity
)

type option struct {
	treatment treatment
	// names holds the option's name, then its aliases. One that begins with a
	// provider's name is also an environment variable, in capitals. A name that ends in *
	// stands for a family of options.
	names string
}

func (o option) isFamily() bool { return strings.HasSuffix(o.names, "*") }

func (o option) matches(name string) bool {
	if name = strings.ToLower(name); o.isFamily() {
		return strings.HasPrefix(name, strings.TrimSuffix(o.names, "*"))
	}
	return slices.Contains(strings.Fields(o.names), name)
}

var commonOptions = []option{
	{public, "allow_http aws_allow_http azure_allow_http google_allow_http azure_storage_allow_http azure_storage_use_http"},
	{public, "allow_invalid_certificates aws_allow_invalid_certificates azure_allow_invalid_certificates"},
	{public, "client_max_retries object_store_client_max_retries"},
	{public, "client_retry_timeout object_store_client_retry_timeout"},
	{public, "timeout request_timeout"},
	{public, "connect_timeout"},
	{secret, "proxy_url"},
	{secret, headerPrefix + "*"},
	{public, "lance_aimd_max_rate"},
	{ignored, "lance_aimd_*"},
	{public, secretsOption},
	{ignored, `download_retry_count block_size use_opendal user_agent default_content_type http1_only http2_only
		http2_keep_alive_interval http2_keep_alive_timeout http2_keep_alive_while_idle http2_max_frame_size
		pool_idle_timeout pool_max_idle_per_host randomize_addresses read_timeout expires_at_millis refresh_offset_millis
		bucket bucket_name disable_tagging new_table_data_storage_version new_table_enable_v2_manifest_paths
		new_table_enable_stable_row_ids object_store_cache_prune_threshold use_ssl`},
	{refused, "proxy_ca_certificate proxy_excludes disable_system_certificates"},
}

var s3Options = []option{
	{secret, "aws_access_key_id access_key_id"},
	{secret, "aws_secret_access_key secret_access_key"},
	{secret, "aws_session_token aws_token session_token token"},
	{public, "aws_region region"},
	{public, "aws_default_region default_region"},
	{public, "aws_endpoint aws_endpoint_url_s3 aws_endpoint_url endpoint endpoint_url"},
	{public, "dynamodb_endpoint"},
	{identity, "aws_profile profile"},
	{public, "aws_virtual_hosted_style_request virtual_hosted_style_request"},
	{public, "aws_skip_signature skip_signature"},
	{public, "aws_request_payer request_payer"},
	{public, "aws_server_side_encryption server_side_encryption"},
	{public, "aws_sse_kms_key_id sse_kms_key_id"},
	{public, "aws_sse_bucket_key_enabled sse_bucket_key_enabled"},
	{public, "aws_checksum_algorithm checksum_algorithm"},
	{ignored, `aws_bucket aws_bucket_name aws_s3_express s3_express aws_unsigned_payload unsigned_payload
		aws_force_path_style force_path_style aws_imdsv1_fallback imdsv1_fallback aws_disable_tagging
		aws_s3_allow_unsafe_rename aws_copy_if_not_exists copy_if_not_exists
		aws_conditional_put conditional_put aws_disable_bulk_delete disable_bulk_delete`},
	{refused | secret, "aws_sse_customer_key_base64 sse_customer_key_base64"},
	// The SDK reads these from the environment alone.
	{refused, `provider_scheme aws_provider_scheme metadata_endpoint aws_metadata_endpoint role_arn aws_role_arn
		role_session_name aws_role_session_name web_identity_token_file aws_web_identity_token_file
		endpoint_url_sts aws_endpoint_url_sts aws_container_credentials_relative_uri
		aws_container_credentials_full_uri aws_container_authorization_token_file container_credentials_relative_uri
		container_credentials_full_uri container_authorization_token_file`},
}

var gcsOptions = []option{
	{identity, "google_service_account google_service_account_path service_account service_account_path"},
	{secret, "google_service_account_key service_account_key"},
	{identity, "google_application_credentials application_credentials"},
	{secret, "google_storage_token google_bearer_token"},
	{public, "google_base_url base_url"},
	{public, "google_skip_signature skip_signature"},
	{ignored, "google_bucket google_bucket_name"},
}

var azureOptions = []option{
	{public, "azure_storage_account_name account_name"},
	{secret, "azure_storage_account_key azure_storage_access_key azure_storage_master_key account_key access_key master_key"},
	{secret, "azure_storage_sas_key azure_storage_sas_token sas_key sas_token"},
	{secret, "azure_storage_token bearer_token token"},
	{public, "azure_storage_client_id azure_client_id client_id"},
	{secret, "azure_storage_client_secret azure_client_secret client_secret"},
	{public, "azure_storage_tenant_id azure_storage_authority_id azure_tenant_id azure_authority_id tenant_id authority_id"},
	{identity, "azure_federated_token_file federated_token_file"},
	{public, "azure_storage_endpoint azure_endpoint endpoint"},
	{public, "azure_use_azure_cli use_azure_cli"},
	{public, "azure_skip_signature skip_signature"},
	{ignored, "azure_container_name container_name azure_disable_tagging"},
	{refused | secret, "azure_storage_encryption_key encryption_key"},
	{refused, `azure_storage_use_emulator object_store_use_emulator use_emulator azure_use_fabric_endpoint
		use_fabric_endpoint azure_msi_endpoint azure_identity_endpoint identity_endpoint msi_endpoint azure_object_id
		object_id azure_msi_resource_id msi_resource_id azure_storage_authority_host azure_authority_host authority_host
		azure_credential_type credential_type azure_fabric_cluster_identifier fabric_cluster_identifier
		azure_fabric_token_service_url fabric_token_service_url azure_fabric_workload_host fabric_workload_host`},
}

var (
	allOptions  = slices.Concat(commonOptions, s3Options, gcsOptions, azureOptions, namespaceOptions)
	environment = regexp.MustCompile(`^(aws|azure|google|object_store)_`)
)

// findOption also takes an option of all stores under a provider's prefix, as in aws_timeout.
func findOption(options []option, name string) (option, bool) {
	bare := environment.ReplaceAllString(strings.ToLower(name), "")
	for _, o := range options {
		if o.matches(name) || !o.isFamily() && o.matches(bare) && slices.Contains(commonOptions, o) {
			return o, true
		}
	}
	return option{}, false
}

// anyOption finds an option of any store, or of any base path.
func anyOption(name string) (option, bool) {
	return findOption(allOptions, baseScope.ReplaceAllString(name, ""))
}

// SecretOptions returns the sorted names of the options that hold secrets. Those
// reach no other process, so remote workers need credentials of their own.
func SecretOptions(options map[string]string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if o, _ := anyOption(name); o.treatment&secret != 0 {
			names = append(names, name)
		}
	}
	return names
}

// IgnoredOptions returns the sorted names of the options that have no effect.
func IgnoredOptions(options map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(options)), func(name string) bool {
		o, _ := anyOption(name)
		return o.treatment != ignored
	})
}

// checkOptionNames refuses a name that Lance does not know for any store.
func checkOptionNames(options map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if _, known := anyOption(name); known {
			continue
		}
		if property, ok := strings.CutPrefix(name, NamespacePrefix); ok {
			return fmt.Errorf("namespace option %q is not supported (headers.NAME, delimiter, tls.ssl_ca_cert, tls.cert_file and tls.key_file are)", property)
		}
		if near, ok := suggest.Nearest(name, optionNames()); ok {
			return fmt.Errorf("storage option %q is unknown; did you mean %q?", name, near)
		}
		return fmt.Errorf("storage option %q is unknown", name)
	}
	return nil
}

func optionNames() (names []string) {
	for _, o := range allOptions {
		names = append(names, strings.Fields(o.names)...)
	}
	return names
}

// settings holds options under their first names.
type settings map[string]string

func (s settings) on(name string) bool {
	return slices.Contains([]string{"1", "true", "on", "yes", "y"}, strings.ToLower(s[name]))
}

// sortOptions keeps the given options that concern one provider.
func sortOptions(known []option, given map[string]string) (open, secrets settings, err error) {
	open, secrets = settings{}, settings{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		o, found := findOption(known, name)
		if !found || o.treatment == ignored {
			continue
		}
		if o.treatment&refused != 0 {
			return nil, nil, fmt.Errorf("storage option %q is not supported", name)
		}
		into, first := open, strings.Fields(o.names)[0]
		if o.treatment == secret {
			into = secrets
		}
		if o.isFamily() {
			first = strings.ToLower(name)
		}
		if earlier, set := into[first]; set && earlier != given[name] {
			return nil, nil, fmt.Errorf("storage option %q is given twice, under different names and with different values", first)
		}
		into[first] = given[name]
	}
	return open, secrets, nil
}

// addEnvironment fills in what the options left out. Credentials come from the
// environment only if the options chose none, so that two identities never mix.
func addEnvironment(known []option, open, secrets settings) error {
	chosen := slices.ContainsFunc(known, func(o option) bool {
		name := strings.Fields(o.names)[0]
		_, isSecret := secrets[name]
		return o.treatment == identity && open[name] != "" || isSecret && !slices.Contains(commonOptions, o)
	})
	for _, o := range known {
		names := strings.Fields(o.names)
		for _, name := range names {
			value := os.Getenv(strings.ToUpper(name))
			switch {
			case value == "" || !environment.MatchString(name):
			case o.treatment == refused|secret:
				return fmt.Errorf("%s is set, and is not supported", strings.ToUpper(name))
			case (o.treatment == public || o.treatment == identity && !chosen) && open[names[0]] == "":
				open[names[0]] = value
			case o.treatment == secret && !chosen && secrets[names[0]] == "":
				secrets[names[0]] = value
			}
		}
	}
	return nil
}
