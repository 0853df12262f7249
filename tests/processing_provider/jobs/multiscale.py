def job(site, run, folder):
    piles = run("detect", CHM=site["CHM"], OUTPUT=folder / "piles.gpkg")["OUTPUT"]
    outputs = dict.fromkeys(("OUTPUT", "CELLS"), "TEMPORARY_OUTPUT")
    return {"INPUT": piles, "REFERENCE": site["REFERENCE"], **outputs}
