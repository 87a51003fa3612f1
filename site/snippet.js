// With no address set for the site, the snippet takes the one at which this page is being read.
{
  document.getElementById("snippet-waiting").remove();
  if (location.protocol.startsWith("http")) {
    const folder = new URL(".", location);
    document.getElementById("snippet-address").textContent = folder.origin + folder.pathname.replaceAll("&", "&amp;");
    document.getElementById("snippet-help").remove();
  }
}
