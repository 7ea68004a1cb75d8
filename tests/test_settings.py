import pytest

from fetchward_worker.settings import Settings, SettingsError, load


@pytest.fixture
def loaded(tmp_path):
    def write_and_load(text, encoding="utf-8", **environ):
        (tmp_path / "fetchward.toml").write_text(text, encoding)
        return load(tmp_path / "fetchward.toml", environ)

    return write_and_load


def test_the_defaults_reach_only_the_public_web_over_https():
    policy = load(None, {}).policy()
    assert (policy.allow_http, policy.allow_ip_literals, policy.allowed_ports, policy.allow_exact) == (
        False,
        False,
        {80, 443},
        (),
    )


def test_a_file_as_windows_saves_it_reads_the_same(loaded):
    assert loaded("\r\nrobots = true\r\n\r\ntimeout = 5\r\n", "utf-8-sig") == Settings(robots=True, timeout=5)


def test_variables_override_the_file(loaded):
    settings = loaded(
        'retries = 1\nallow_hosts = ["a.test"]',
        FETCHWARD_RETRIES="4",
        FETCHWARD_ALLOW_HOSTS="",
        FETCHWARD_ALLOW_HTTP="true",
        FETCHWARD_ALLOWED_PORTS="443, 8443",
        FETCHWARD_ALLOW_EXACT='[{"host": "w.test", "address": "10.0.0.1"}]',
        FETCHWARD_DNS_SERVERS="[::1]:53,[::2]",
        FETCHWARD_USER_AGENT="123",
        FETCHWARD_REDIS_URL="redis://",
    )
    assert (settings.retries, settings.allow_hosts, settings.allow_http) == (4, ("a.test",), True)
    assert (settings.policy().allow_exact[0].ports, settings.user_agent) == ({443, 8443}, "123")


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("alow_http = true", "Did you mean `allow_http`"),
        ('allow_http = "no"', "allow_http"),
        ("allowed_ports = [70000]", "allowed_ports"),
        ("timeout = nan", "timeout"),
        ('allow_hosts = ["*.a.test"]', "allow_hosts"),
        ('deny_hosts = ["https://a.test"]', "deny_hosts"),
        ('deny_extra = ["8.8.8.8/8"]', "deny_extra"),
        ('user_agent = "a\\r\\nCookie: b"', "user_agent"),
        ('proxy = "socks5h://p.test"', "proxy"),
        ('dns_servers = ["dns.test"]', "dns_servers"),
        ('ca_file = "fetchward.toml"', "ca_file"),
        ('[[allow_exact]]\nhost = "w.test"\naddress = "10.0.0.0/8"', "allow_exact.address"),
        ('[[allow_exact]]\nhost = "w.test"\naddress = "10.0.0.1"\nrobots = true', "robots"),
        ('ca_file = "fetchward.toml" # -----BEGIN CERTIFICATE-----', "ca_file"),
        ("robots = ", "not TOML"),
        pytest.param("robots = " + "[" * 5000, "not TOML", id="deep"),
    ],
)
def test_a_bad_setting_is_named(loaded, text, named):
    with pytest.raises(SettingsError, match=named):
        loaded(text)


@pytest.mark.parametrize("name", ["FETCHWARD_ALOW_HOSTS", "FETCHWARD_MAX_BYTES"])
def test_a_bad_variable_is_named(name):
    with pytest.raises(SettingsError, match=name):
        load(None, {name: "lots"})
