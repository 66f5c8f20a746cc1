"""The discovery suite: four families of logged-out tasks for any list of sites."""
